"""DeformerNet: how to move the grippers so that a soft object takes a goal shape."""
