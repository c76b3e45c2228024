"""What every trained model shares: predicting, explaining, saving and loading."""
