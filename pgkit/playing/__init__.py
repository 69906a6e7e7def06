"""Below the lesson: many environments and networks, played side by side."""
