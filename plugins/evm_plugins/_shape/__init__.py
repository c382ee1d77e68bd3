"""Matching by the shape of tongues, islands, folds and lesions, where light or viewpoint hide the fine pattern."""
