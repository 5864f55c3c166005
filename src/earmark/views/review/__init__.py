"""The page on which segments are checked and corrected. `assets` holds wavesurfer.js 8.1.2, unchanged."""
