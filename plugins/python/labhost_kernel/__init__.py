"""The kernel's side of labhost. It is sent at start, and uses only the standard library.

Each place that replaces a part of IPython or ipykernel, or relies on a private one, has a comment
that begins "Patch:". test/system/ipykernel-patches.test.ts tries each on ipykernel 6 and 7.
"""
