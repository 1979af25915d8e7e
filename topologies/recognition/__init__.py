"""Decides what a file holds, and refuses where its content leaves more than one reading."""
