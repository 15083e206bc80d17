"""The edge mask, and retraining for alternatives. Nothing here can reach a test label."""
