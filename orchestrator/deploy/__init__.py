"""Where hosts run, which vertices each gets, and how the program reaches them."""
