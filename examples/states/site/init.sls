{% set home = grains['cwd'] ~ '/rocksalt-demo/site' %}

site-folder:
  file.directory:
    - name: {{ home | yaml_dquote }}
    - makedirs: True

site-config:
  file.managed:
    - name: {{ (home ~ '/site.conf') | yaml_dquote }}
    - source: salt://site/site.conf.jinja
    - template: jinja
    - mode: '0640'
    - require:
      - file: site-folder

site-reload:
  cmd.run:
    - name: cat site.conf
    - cwd: {{ home | yaml_dquote }}
    - onchanges:
      - file: site-config
