"""What the pages share. Page packages import from here, and never from one another."""
