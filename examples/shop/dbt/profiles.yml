shop:
  target: test
  outputs:
    test:
      type: postgres
      host: 127.0.0.1
      port: "{{ env_var('DBT_PORT') | int }}"
      user: etl
      password: dummy-password
      dbname: shop
      schema: public
