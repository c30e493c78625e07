controllers:
  local:
    models:
      admin/controller:
        uuid: 17cc3bed-4bb0-4dab-8619-a14e32e66eae
        type: iaas
      admin/shop:
        uuid: 9ba7935f-84e2-4e79-b8f9-9877cf1c6313
        type: iaas
      admin/blog:
        uuid: 990a4452-6218-4774-82dc-3a8f45f752ca
        type: iaas
    current-model: admin/shop
  far:
    models:
      admin/shop:
        uuid: 9ba7935f-84e2-4e79-b8f9-9877cf1c6313
        type: iaas
    current-model: admin/shop
