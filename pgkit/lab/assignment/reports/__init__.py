"""What grading gives back: tables, pages, and files for the course platform."""
