-- Run in headless Neovim, with this plugin loaded and `rav` on the path.

---@param what string
---@param holds fun(): boolean
local function expect(what, holds)
  assert(vim.wait(60000, holds, 10), "gave up waiting for " .. what)
end

local function session()
  local path = vim.fn.tempname() .. ".rav"
  local spec = {
    "state θ in [0, 10]",
    "input push in [-2, 2]",
    "dynamics { next θ = θ + psuh }",
    "goal dock { θ >= 8 }",
  }
  vim.fn.writefile(spec, path)
  vim.cmd.edit(vim.fn.fnameescape(path))

  expect("a diagnostic", function()
    return #vim.diagnostic.get(0) == 1
  end)
  local shown = vim.diagnostic.get(0)[1]
  assert(shown.message:find("did you mean `push`", 1, true), shown.message)
  assert(shown.lnum == 2 and spec[3]:sub(shown.col + 1, shown.end_col) == "psuh", vim.inspect(shown))

  vim.api.nvim_buf_set_text(0, shown.lnum, shown.col, shown.lnum, shown.end_col, { "push" })
  expect("the diagnostic to clear", function()
    return #vim.diagnostic.get(0) == 0
  end)
  expect("the certified share at the goal", function()
    local first = vim.lsp.inlay_hint.get({ bufnr = 0 })[1]
    return first ~= nil and first.inlay_hint.position.line == 3 and vim.inspect(first):find("reach the goal") ~= nil
  end)

  assert(vim.treesitter.get_parser(0)):parse()
  assert(vim.treesitter.get_captures_at_pos(0, 0, 0)[1].capture == "keyword")
end

local passed, reason = pcall(session)
io.stdout:write(passed and "neovim: 1 passed, 0 failed\n" or tostring(reason) .. "\n")
vim.cmd(passed and "qall!" or "cquit")
