"""One module or folder for each thing that can be exported. A new exporter goes here."""
