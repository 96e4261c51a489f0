"""Finds out which files the kernel and its children read and write."""
