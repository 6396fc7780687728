"""All that only the paper's preset needs: the method as it was published."""
