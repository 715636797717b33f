"""What every driver must do, as checks that anyone can run on theirs."""
