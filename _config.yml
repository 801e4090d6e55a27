# `svmlab book` executes the notebooks, gathers them with book/ in one folder, and builds that folder.
title: Two SVM papers, rerun
author: The svmlab developers
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", "_build", "generated"]

execute:
  execute_notebooks: "off"

parse:
  # No linkify: "report.html" in a sentence is a file, not a web site.
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

bibtex_bibfiles: [references.bib]

sphinx:
  recursive_update: true
  config:
    # The whole list, to leave out Jupyter Book's sphinx_thebe, which declares its constants twice on a page.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
      - sphinx.ext.autosummary
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_reference_style: author_year
    default_role: py:obj
    # Without a mode the theme logs an error on a first visit.
    html_context: {default_mode: auto}
    html_copy_source: false
    html_show_copyright: false
    myst_heading_anchors: 3
    napoleon_custom_sections: [[Attributes, params_style]]
    napoleon_google_docstring: false
    napoleon_use_param: false
    napoleon_use_rtype: false
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
    nb_merge_streams: true
    nb_render_markdown_format: myst
    smartquotes_action: q
    html_theme_options:
      navbar_persistent: []
      use_download_button: false
