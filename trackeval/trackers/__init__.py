"""Everything that turns measurements into estimates."""
