"""The Help menu: the guide, the shortcuts and About."""
