"""The Franka FR3 and Panda, and the Franka Hand, through franky."""
