project = "elmx"
html_title = "elmx"
html_theme = "furo"
html_show_copyright = False
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"
autodoc_default_options = {"members": True}
napoleon_use_ivar = True
# Inherited docstrings point to labels in scikit-learn's own manual.
suppress_warnings = ["ref.ref"]


def setup(app):
    def skip_metadata_routing(app, what, name, obj, skip, options):
        return True if name.endswith(("_request", "_metadata_routing")) else None

    app.connect("autodoc-skip-member", skip_metadata_routing)
