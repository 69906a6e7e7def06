"""What any program needs: checks on arguments, seeding, files and statistics."""
