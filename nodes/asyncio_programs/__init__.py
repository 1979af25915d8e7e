"""Unmodified asyncio code as a vertex's program. Only `program.py` loads without asyncio."""
