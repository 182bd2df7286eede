"""Reading and writing truth, measurements and estimates."""
