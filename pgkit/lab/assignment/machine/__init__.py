"""Grade on a throwaway machine: in Docker, or as Gradescope's autograder."""
