"""What only an instructor needs: hand an assignment out, and grade what comes back."""

from pgkit.lab.assignment.key import nbgrader_credit

__all__ = ["nbgrader_credit"]  # the hidden tests in every key import it from here
