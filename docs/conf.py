"""Build from the repository's root, so that one relative link serves GitHub and Sphinx alike:

sphinx-build -W -c docs . build/html
"""

import priorly

project = "priorly"
release = priorly.__version__
root_doc = "docs/index"
include_patterns = ["README.md", "docs/*.md", "notebooks/*.ipynb"]
exclude_patterns = [".*", "build"]
extensions = ["myst_nb", "numpydoc", "sphinx.ext.autodoc"]

html_theme = "furo"
html_title = f"priorly {release}"
html_show_copyright = False
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

# Notebooks are stored with their output. Pass -D nb_execution_mode=force to run them again.
nb_execution_mode = "off"
nb_execution_timeout = 900
nb_execution_raise_on_error = True
nb_output_stderr = "warn"

autodoc_member_order = "bysource"
autodoc_typehints = "none"
numpydoc_show_class_members = False


def setup(app):
    # scikit-learn adds these methods, whose docstrings link into its own manual.
    app.connect("autodoc-skip-member", lambda *member: member[2].endswith("_request") or None)
