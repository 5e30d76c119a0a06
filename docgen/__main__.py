from pathlib import Path

from . import generated_files

for name, text in generated_files().items():
    (Path(__file__).parents[1] / name).write_text(text, "utf-8", newline="\n")
    print(name)
