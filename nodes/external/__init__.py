"""Programs in other languages, as child processes of their vertices."""
