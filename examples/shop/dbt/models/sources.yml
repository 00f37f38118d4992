sources:
  - name: shop
    schema: public
    tables: [{name: orders}]
