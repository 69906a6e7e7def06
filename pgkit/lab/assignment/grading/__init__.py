"""From a folder or zip of notebooks to grades, feedback and a class summary."""
