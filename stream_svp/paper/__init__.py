"""What only `--preset paper` needs: the method as published. docs/paper.md describes it."""
