"""Follows data from statement to statement, and brings variables back."""
