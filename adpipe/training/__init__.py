"""One plain-torch fit(), its batching, and the recipes."""
