title: Policy Gradients
author: the pgkit authors
only_build_toc_files: true
exclude_patterns: [".*", _build, build, venv, benchmarks, docs, notebooks, tests]

# pgbook executes the chapters itself, in parallel, before Sphinx reads them.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

latex:
  use_jupyterbook_latex: false

sphinx:
  local_extensions:
    pgbook: book/_ext
  config:
    # Jupyter Book's own list, less Thebe, which logs an error on every page.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinxcontrib.bibtex
      - pgbook

    nb_custom_formats:
      .md: [nbformat.reads, {as_version: 4}]
    nb_ipywidgets_js: {}
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    nb_render_markdown_format: myst
    myst_heading_anchors: 3

    mathjax_path: tex-svg-full.js
    mathjax3_config:
      tex:
        macros:
          agent: ['\class{agent}{#1}', 1]
          env: ['\class{env}{#1}', 1]

    bibtex_reference_style: author_year
    bibtex_default_style: plain
    autodoc_member_order: bysource
    napoleon_use_ivar: true
    autodoc_typehints: none
    autodoc_preserve_defaults: true

    html_static_path: [book/_static]
    html_css_files: [book.css, answers.css, print.css]
    html_js_files:
      - [saved.js, {defer: defer}]
      - [arithmetic.js, {defer: defer}]
      - [answers.js, {defer: defer}]
      - [reading.js, {defer: defer}]
      - [sliders.js, {defer: defer}]
    html_favicon: book/_static/favicon.svg
    html_copy_source: false
    html_show_copyright: false
    html_context:
      default_mode: auto
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: []
      search_bar_text: Search this book
      use_download_button: false
      use_fullscreen_button: false
      footer_content_items: []
