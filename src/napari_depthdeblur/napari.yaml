name: napari-depthdeblur
display_name: Depth Deblur
categories: [Image Processing]
contributions:
  commands:
    - id: napari-depthdeblur.deblur
      title: Remove camera shake and recover depth
      python_name: napari_depthdeblur.widgets.deblur_widget:DeblurWidget
    - id: napari-depthdeblur.sample
      title: Open the shaken motorcycle
      python_name: napari_depthdeblur.widgets.contributions:load_sample
    - id: napari-depthdeblur.read_file
      title: Open saved work, or a HEIC, AVIF or camera raw photo
      python_name: napari_depthdeblur.widgets.contributions:get_reader
  readers:
    - command: napari-depthdeblur.read_file
      # JPEG, PNG and TIFF are left out, so that napari does not ask which reader to use for them.
      filename_patterns:
        ["*.depthdeblur", "*.heic", "*.heif", "*.hif", "*.avif", "*.arw", "*.cr2", "*.cr3", "*.dng",
         "*.nef", "*.nrw", "*.orf", "*.pef", "*.raf", "*.rw2", "*.srw"]
  widgets:
    - command: napari-depthdeblur.deblur
      display_name: Deblur
  sample_data:
    - command: napari-depthdeblur.sample
      key: motorcycle
      display_name: Shaken motorcycle
  menus:
    napari/layers/filter:
      - command: napari-depthdeblur.deblur
