"""A Vulkan driver in front of Mesa's lavapipe, which shows the machine's GPUs and sees what is submitted to them."""
