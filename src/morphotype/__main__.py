from morphotype.cli import app

app(prog_name="morphotype")
