"""Tables of subjects, measurements and sizes: CSV, TSV and XLSX."""
