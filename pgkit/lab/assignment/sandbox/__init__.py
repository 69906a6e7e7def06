"""Run a stranger's notebook: the walls around it, and the program within them."""
