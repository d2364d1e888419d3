[(block) (fn_item) (list)] @fold
