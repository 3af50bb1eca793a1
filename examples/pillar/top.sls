base:
  'role:web':
    - match: grain
    - site
