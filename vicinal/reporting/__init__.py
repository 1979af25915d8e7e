"""A run as one HTML file. Python gathers and thins the data; the scripts in assets/ draw it."""
