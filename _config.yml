title: Empirical Bayes, Derived and Checked
author: The ebutils authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "**/.*", _build, dist, ebutils, tests]
bibtex_bibfiles: [book/references.bib]

execute:
  # A cache would go stale when only ebutils changes.
  execute_notebooks: force
  timeout: 300
  stderr_output: error

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: empirical-bayes.tex

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx_exercise
    - sphinx_proof
    - sphinx-mathjax-offline
  recursive_update: true
  config:
    nb_render_markdown_format: myst
    nb_merge_streams: true
    nb_execution_show_tb: true
    nb_code_prompt_show: "Show the code"
    nb_code_prompt_hide: "Hide the code"
    autodoc_typehints: none
    autodoc_member_order: bysource
    # NumPy's pages are on another site, and the build makes no outside request.
    nitpick_ignore_regex: [["py:class", "numpy\\..*"]]
    napoleon_use_param: false
    napoleon_use_rtype: false
    napoleon_use_ivar: true
    # Summaries are fetched, which a page opened from file:// may not do.
    html_show_search_summary: false
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_theme_options:
      # With the theme's default here, the menu button does nothing.
      navbar_persistent: []
      home_page_in_toc: true
