"""What only `--preset paper` needs: the method as published. docs/method/paper.md describes it."""
