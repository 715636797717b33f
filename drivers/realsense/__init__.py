"""RealSense depth cameras, live or from a recording, through pyrealsense2."""
