(fn_item (_) @function.inside .) @function.around
(_ (block) @class.inside) @class.around
(names (identifier) @parameter.inside)
(comment) @comment.inside
(comment)+ @comment.around
