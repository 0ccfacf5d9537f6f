"""What users bring: photos, masks, text, tables and manifests; and the drawn scenes."""
