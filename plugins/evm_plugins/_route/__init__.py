"""Position along a lumen, from its unrolled wall. Depths are in radii of the lumen, and angles in radians."""
