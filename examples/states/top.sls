base:
  'G@role:web':
    - site
