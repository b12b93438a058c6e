// flow.fork
// in0: 3 x 2 codes from -128 to 127, 1 to a beat
// out0: 3 x 2 codes from -128 to 127, 1 to a beat
// out1: 3 x 2 codes from -128 to 127, 1 to a beat
module stored_fork0(
  input        aclk,
               reset,
  input  [7:0] in0_tdata,
  input        in0_tvalid,
  output       in0_tready,
  output [7:0] out0_tdata,
  output       out0_tvalid,
  input        out0_tready,
  output [7:0] out1_tdata,
  output       out1_tvalid,
  input        out1_tready
);

  reg  served0;
  wire _GEN = served0 | out0_tready;
  reg  served1;
  wire _GEN_0 = served1 | out1_tready;
  wire _GEN_1 = _GEN & _GEN_0;
  always @(posedge aclk) begin
    if (reset) begin
      served0 <= 1'h0;
      served1 <= 1'h0;
    end
    else if (in0_tvalid) begin
      served0 <= _GEN & ~_GEN_1;
      served1 <= _GEN_0 & ~_GEN_1;
    end
  end // always @(posedge)
  assign in0_tready = _GEN_1;
  assign out0_tdata = in0_tdata;
  assign out0_tvalid = in0_tvalid & ~served0;
  assign out1_tdata = in0_tdata;
  assign out1_tvalid = in0_tvalid & ~served1;
endmodule

// flow.reorder for "Conv_2", depth 6, fill 2
// in0: 3 x 2 codes from -128 to 127, 1 to a beat
// out0: 36 codes from -128 to 127, 1 to a beat
module stored_reorder1_Conv_2(
  input        aclk,
               reset,
  input  [7:0] in0_tdata,
  input        in0_tvalid,
  output       in0_tready,
  output [7:0] out0_tdata,
  output       out0_tvalid,
  input        out0_tready
);

  reg  [2:0] write0;
  reg  [3:0] excess;
  reg        laps_from2;
  wire       _GEN = ~(excess[3]) & laps_from2;
  reg  [7:0] word;
  reg        valid;
  reg  [3:0] lead;
  reg        laps_from1;
  reg        written_from1;
  wire       available = (~(lead[3]) | laps_from2) & (laps_from2 | laps_from1 & written_from1);
  wire       free = ~valid | out0_tready;
  wire       step = available & free;
  wire       in0_moves = in0_tvalid & ~_GEN;
  reg        loop3;
  reg  [1:0] loop2;
  wire       loop2_last = loop2 == 2'h2;
  reg        loop1;
  wire       loop2_ends = loop3 & loop2_last;
  wire       loop1_ends = loop2_ends & loop1;
  wire       loop0_turns = step & loop1_ends;
  reg  [1:0] loop0;
  wire       loop0_last = loop0 == 2'h2;
  reg  [1:0] laps;
  reg  [2:0] written;
  wire       written_last = written == 3'h5;
  (* ram_style = "distributed", no_rw_check = 1 *)
  reg  [7:0] buffer[0:7];
  always @(posedge aclk) begin
    if (in0_moves)
      buffer[write0] <= in0_tdata;
  end // always @(posedge)
  reg  [2:0] guard0;
  reg  [2:0] address;
  wire [3:0] _GEN_0 = {3'h0, in0_moves};
  wire [4:0] excess_stepped =
    {excess, in0_moves} + {loop3 ? (loop2_last ? (loop1 ? 4'hE : 4'h0) : 4'h0) : 4'h0, in0_moves};
  wire [4:0] lead_stepped = {lead, in0_moves} + {loop3 ? (loop2_last ? (loop1 ? 4'h3 : 4'h5) : 4'hF) : 4'hF, in0_moves};
  always @(posedge aclk) begin
    if (reset) begin
      excess <= 4'hC;
      lead <= 4'h1;
    end
    else begin
      excess <= step ? excess_stepped[4:1] : excess + _GEN_0;
      lead <= step ? lead_stepped[4:1] : lead + _GEN_0;
    end
  end // always @(posedge)
  wire       sample_ends = loop0_turns & loop0_last;
  wire       laps_changes = in0_moves & written_last ^ sample_ends;
  always @(posedge aclk) begin
    if (reset) begin
      laps_from2 <= 1'h0;
      laps_from1 <= 1'h1;
      laps <= 2'h1;
    end
    else if (laps_changes) begin
      laps_from2 <= sample_ends ? laps_from2 & laps != 2'h2 : laps_from2 | laps == 2'h1;
      laps_from1 <= ~sample_ends | laps_from1 & laps != 2'h1;
      laps <= laps + ({2{sample_ends}} | 2'h1);
    end
  end // always @(posedge)
  wire       outside = free & ~(guard0 >= 3'h1 & guard0 < 3'h4);
  always @(posedge aclk) begin
    if (reset | outside)
      word <= 8'h2;
    else if (free)
      word <= buffer[address];
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      valid <= 1'h0;
    else if (free)
      valid <= available;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset) begin
      written_from1 <= 1'h0;
      written <= 3'h0;
      write0 <= 3'h0;
    end
    else if (in0_moves) begin
      written_from1 <= (written_from1 | written == 3'h0) & written != 3'h5;
      written <= written_last ? 3'h0 : written + 3'h1;
      write0 <= write0 + 3'h1;
    end
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset) begin
      loop3 <= 1'h0;
      guard0 <= 3'h0;
      address <= 3'h6;
    end
    else if (step) begin
      loop3 <= loop3 - 1'h1;
      guard0 <= guard0 + (loop3 ? (loop2_last ? (loop1 ? (loop0_last ? 3'h4 : 3'h7) : 3'h6) : 3'h1) : 3'h0);
      address <= address + (loop3 ? (loop2_last ? (loop1 ? 3'h5 : 3'h3) : 3'h1) : 3'h1);
    end
  end // always @(posedge)
  wire       loop2_turns = step & loop3;
  always @(posedge aclk) begin
    if (reset)
      loop2 <= 2'h0;
    else if (loop2_turns)
      loop2 <= loop2_last ? 2'h0 : loop2 + 2'h1;
  end // always @(posedge)
  wire       loop1_turns = step & loop2_ends;
  always @(posedge aclk) begin
    if (reset)
      loop1 <= 1'h0;
    else if (loop1_turns)
      loop1 <= loop1 - 1'h1;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      loop0 <= 2'h0;
    else if (loop0_turns)
      loop0 <= loop0_last ? 2'h0 : loop0 + 2'h1;
  end // always @(posedge)
  assign in0_tready = ~_GEN;
  assign out0_tdata = word;
  assign out0_tvalid = valid;
endmodule

// flow.store for "Conv_2", address 0, hold 1
// out0: 36 codes from -128 to 127, 1 to a beat
module stored_store2_Conv_2(
  input         aclk,
                reset,
                write,
  input  [3:0]  write_register,
  input  [31:0] write_data,
  output [7:0]  out0_tdata,
  output        out0_tvalid,
  input         out0_tready
);

  reg  [7:0] word0;
  reg        fetched;
  (* no_rw_check = 1 *)
  reg  [7:0] part0[0:11];
  initial
    $readmemh("stored_store2_Conv_2_part0.mem", part0);
  always @(posedge aclk) begin
    if (write)
      part0[write_register] <= write_data[7:0];
  end // always @(posedge)
  wire       out0_moves = fetched & out0_tready;
  reg        read0_last;
  reg  [3:0] read0;
  wire [3:0] _GEN = read0 + 4'h1;
  always @(posedge aclk)
    word0 <= part0[out0_moves ? (read0_last ? 4'h0 : _GEN) : read0];
  always @(posedge aclk) begin
    if (reset)
      fetched <= 1'h0;
    else
      fetched <= 1'h1;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      read0_last <= 1'h0;
    else if (out0_moves)
      read0_last <= read0 == 4'hA;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset | out0_moves & read0_last)
      read0 <= 4'h0;
    else if (out0_moves)
      read0 <= _GEN;
  end // always @(posedge)
  assign out0_tdata = word0;
  assign out0_tvalid = fetched;
endmodule

// flow.kernel for "Conv_2", latency 1
// in0: 36 codes from -128 to 127, 1 to a beat
// in1: 36 codes from -128 to 127, 1 to a beat
// out0: 3 x 2 codes from -97536 to 98304, 1 to a beat
module stored_kernel3_Conv_2(
  input         aclk,
                reset,
  input  [7:0]  in0_tdata,
  input         in0_tvalid,
  output        in0_tready,
  input  [7:0]  in1_tdata,
  input         in1_tvalid,
  output        in1_tready,
  output [17:0] out0_tdata,
  output        out0_tvalid,
  input         out0_tready
);

  reg         valid1;
  wire        enable0 = ~valid1 | out0_tready;
  reg  [17:0] total;
  wire        _GEN = in0_tvalid & in1_tvalid;
  reg  [2:0]  term;
  wire        term_last = term == 3'h5;
  wire [15:0] product = $signed({{8{in0_tdata[7]}}, in0_tdata}) * $signed({{8{in1_tdata[7]}}, in1_tdata});
  wire        fire0 = _GEN & enable0;
  always @(posedge aclk) begin
    if (reset)
      valid1 <= 1'h0;
    else if (enable0)
      valid1 <= _GEN & term_last;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (fire0)
      total <= {{2{product[15]}}, product} + (term == 3'h0 ? 18'h0 : total);
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      term <= 3'h0;
    else if (fire0)
      term <= term_last ? 3'h0 : term + 3'h1;
  end // always @(posedge)
  assign in0_tready = enable0 & in1_tvalid;
  assign in1_tready = enable0 & in0_tvalid;
  assign out0_tdata = total;
  assign out0_tvalid = valid1;
endmodule

// flow.repack for "QuantizeLinear_10"
// in0: 3 x 2 codes from -97536 to 98304, 1 to a beat
// out0: 3 x 2 codes from -97536 to 98304, 2 to a beat
module stored_repack4_QuantizeLinear_10(
  input         aclk,
                reset,
  input  [17:0] in0_tdata,
  input         in0_tvalid,
  output        in0_tready,
  output [35:0] out0_tdata,
  output        out0_tvalid,
  input         out0_tready
);

  reg         full;
  wire        free = ~full | out0_tready;
  reg  [17:0] part1;
  reg  [17:0] part0;
  reg         part;
  wire        in0_moves = in0_tvalid & free;
  always @(posedge aclk) begin
    if (reset)
      full <= 1'h0;
    else if (free)
      full <= in0_tvalid & part;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (in0_moves & part)
      part1 <= in0_tdata;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (in0_moves & ~part)
      part0 <= in0_tdata;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      part <= 1'h0;
    else if (in0_moves)
      part <= part - 1'h1;
  end // always @(posedge)
  assign in0_tready = free;
  assign out0_tdata = {part1, part0};
  assign out0_tvalid = full;
endmodule

// flow.repack for "QuantizeLinear_10"
// in0: 3 x 2 codes from -128 to 127, 1 to a beat
// out0: 3 x 2 codes from -128 to 127, 2 to a beat
module stored_repack5_QuantizeLinear_10(
  input         aclk,
                reset,
  input  [7:0]  in0_tdata,
  input         in0_tvalid,
  output        in0_tready,
  output [15:0] out0_tdata,
  output        out0_tvalid,
  input         out0_tready
);

  reg        full;
  wire       free = ~full | out0_tready;
  reg  [7:0] part1;
  reg  [7:0] part0;
  reg        part;
  wire       in0_moves = in0_tvalid & free;
  always @(posedge aclk) begin
    if (reset)
      full <= 1'h0;
    else if (free)
      full <= in0_tvalid & part;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (in0_moves & part)
      part1 <= in0_tdata;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (in0_moves & ~part)
      part0 <= in0_tdata;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      part <= 1'h0;
    else if (in0_moves)
      part <= part - 1'h1;
  end // always @(posedge)
  assign in0_tready = free;
  assign out0_tdata = {part1, part0};
  assign out0_tvalid = full;
endmodule

// flow.store for "QuantizeLinear_10", address 30, hold 1
// out0: 3 x 2 codes from -1 to 1, 2 to a beat
module stored_store6_QuantizeLinear_10(
  input         aclk,
                reset,
                write,
                write_register,
  input  [31:0] write_data,
  output [3:0]  out0_tdata,
  output        out0_tvalid,
  input         out0_tready
);

  reg [3:0] word0;
  reg       fetched;
  (* no_rw_check = 1 *)
  reg [3:0] part0[0:1];
  initial
    $readmemh("stored_store6_QuantizeLinear_10_part0.mem", part0);
  always @(posedge aclk) begin
    if (write)
      part0[1'h0] <= write_data[3:0];
  end // always @(posedge)
  always @(posedge aclk)
    word0 <= part0[1'h0];
  always @(posedge aclk) begin
    if (reset)
      fetched <= 1'h0;
    else
      fetched <= 1'h1;
  end // always @(posedge)
  assign out0_tdata = word0;
  assign out0_tvalid = fetched;
endmodule

// flow.store for "QuantizeLinear_10", address 16, hold 1
// out0: 3 x 2 codes from -2199023255552 to 2199023255551, 2 to a beat
module stored_store7_QuantizeLinear_10(
  input         aclk,
                reset,
                write,
  input  [1:0]  write_register,
  input  [31:0] write_data,
  output [83:0] out0_tdata,
  output        out0_tvalid,
  input         out0_tready
);

  reg [19:0] word2;
  reg [31:0] word1;
  reg [31:0] word0;
  reg        fetched;
  (* no_rw_check = 1 *)
  reg [19:0] part2[0:1];
  initial
    $readmemh("stored_store7_QuantizeLinear_10_part2.mem", part2);
  always @(posedge aclk) begin
    if (write & write_register == 2'h2)
      part2[1'h0] <= write_data[19:0];
  end // always @(posedge)
  (* no_rw_check = 1 *)
  reg [31:0] part1[0:1];
  initial
    $readmemh("stored_store7_QuantizeLinear_10_part1.mem", part1);
  always @(posedge aclk) begin
    if (write & write_register == 2'h1)
      part1[1'h0] <= write_data;
  end // always @(posedge)
  (* no_rw_check = 1 *)
  reg [31:0] part0[0:1];
  initial
    $readmemh("stored_store7_QuantizeLinear_10_part0.mem", part0);
  always @(posedge aclk) begin
    if (write & write_register == 2'h0)
      part0[1'h0] <= write_data;
  end // always @(posedge)
  always @(posedge aclk) begin
    word2 <= part2[1'h0];
    word1 <= part1[1'h0];
    word0 <= part0[1'h0];
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      fetched <= 1'h0;
    else
      fetched <= 1'h1;
  end // always @(posedge)
  assign out0_tdata = {word2, word1, word0};
  assign out0_tvalid = fetched;
endmodule

// flow.store for "QuantizeLinear_10", address 20, hold 1
// out0: 3 x 2 codes from -9007199254740992 to 9007199254740991, 2 to a beat
module stored_store8_QuantizeLinear_10(
  input          aclk,
                 reset,
                 write,
  input  [1:0]   write_register,
  input  [31:0]  write_data,
  output [107:0] out0_tdata,
  output         out0_tvalid,
  input          out0_tready
);

  reg [11:0] word3;
  reg [31:0] word2;
  reg [31:0] word1;
  reg [31:0] word0;
  reg        fetched;
  (* no_rw_check = 1 *)
  reg [11:0] part3[0:1];
  initial
    $readmemh("stored_store8_QuantizeLinear_10_part3.mem", part3);
  always @(posedge aclk) begin
    if (write & (&write_register))
      part3[1'h0] <= write_data[11:0];
  end // always @(posedge)
  (* no_rw_check = 1 *)
  reg [31:0] part2[0:1];
  initial
    $readmemh("stored_store8_QuantizeLinear_10_part2.mem", part2);
  always @(posedge aclk) begin
    if (write & write_register == 2'h2)
      part2[1'h0] <= write_data;
  end // always @(posedge)
  (* no_rw_check = 1 *)
  reg [31:0] part1[0:1];
  initial
    $readmemh("stored_store8_QuantizeLinear_10_part1.mem", part1);
  always @(posedge aclk) begin
    if (write & write_register == 2'h1)
      part1[1'h0] <= write_data;
  end // always @(posedge)
  (* no_rw_check = 1 *)
  reg [31:0] part0[0:1];
  initial
    $readmemh("stored_store8_QuantizeLinear_10_part0.mem", part0);
  always @(posedge aclk) begin
    if (write & write_register == 2'h0)
      part0[1'h0] <= write_data;
  end // always @(posedge)
  always @(posedge aclk) begin
    word3 <= part3[1'h0];
    word2 <= part2[1'h0];
    word1 <= part1[1'h0];
    word0 <= part0[1'h0];
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      fetched <= 1'h0;
    else
      fetched <= 1'h1;
  end // always @(posedge)
  assign out0_tdata = {word3, word2, word1, word0};
  assign out0_tvalid = fetched;
endmodule

// flow.store for "QuantizeLinear_10", address 31, hold 3
// out0: 3 codes from 0 to 1, 1 to a beat
module stored_store9_QuantizeLinear_10(
  input         aclk,
                reset,
                write,
                write_register,
  input  [31:0] write_data,
  output        out0_tdata,
                out0_tvalid,
  input         out0_tready
);

  reg word0;
  reg fetched;
  (* no_rw_check = 1 *)
  reg part0[0:1];
  initial
    $readmemh("stored_store9_QuantizeLinear_10_part0.mem", part0);
  always @(posedge aclk) begin
    if (write)
      part0[1'h0] <= write_data[0];
  end // always @(posedge)
  always @(posedge aclk)
    word0 <= part0[1'h0];
  always @(posedge aclk) begin
    if (reset)
      fetched <= 1'h0;
    else
      fetched <= 1'h1;
  end // always @(posedge)
  assign out0_tdata = word0;
  assign out0_tvalid = fetched;
endmodule

// flow.store for "QuantizeLinear_10", address 24, hold 3
// out0: 3 codes from -549755813888 to 549755813887, 1 to a beat
module stored_store10_QuantizeLinear_10(
  input         aclk,
                reset,
                write,
                write_register,
  input  [31:0] write_data,
  output [39:0] out0_tdata,
  output        out0_tvalid,
  input         out0_tready
);

  reg [7:0]  word1;
  reg [31:0] word0;
  reg        fetched;
  (* no_rw_check = 1 *)
  reg [7:0]  part1[0:1];
  initial
    $readmemh("stored_store10_QuantizeLinear_10_part1.mem", part1);
  always @(posedge aclk) begin
    if (write & write_register)
      part1[1'h0] <= write_data[7:0];
  end // always @(posedge)
  (* no_rw_check = 1 *)
  reg [31:0] part0[0:1];
  initial
    $readmemh("stored_store10_QuantizeLinear_10_part0.mem", part0);
  always @(posedge aclk) begin
    if (write & ~write_register)
      part0[1'h0] <= write_data;
  end // always @(posedge)
  always @(posedge aclk) begin
    word1 <= part1[1'h0];
    word0 <= part0[1'h0];
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      fetched <= 1'h0;
    else
      fetched <= 1'h1;
  end // always @(posedge)
  assign out0_tdata = {word1, word0};
  assign out0_tvalid = fetched;
endmodule

// flow.store for "QuantizeLinear_10", address 26, hold 3
// out0: 3 codes from -549755813888 to 549755813887, 1 to a beat
module stored_store11_QuantizeLinear_10(
  input         aclk,
                reset,
                write,
                write_register,
  input  [31:0] write_data,
  output [39:0] out0_tdata,
  output        out0_tvalid,
  input         out0_tready
);

  reg [7:0]  word1;
  reg [31:0] word0;
  reg        fetched;
  (* no_rw_check = 1 *)
  reg [7:0]  part1[0:1];
  initial
    $readmemh("stored_store11_QuantizeLinear_10_part1.mem", part1);
  always @(posedge aclk) begin
    if (write & write_register)
      part1[1'h0] <= write_data[7:0];
  end // always @(posedge)
  (* no_rw_check = 1 *)
  reg [31:0] part0[0:1];
  initial
    $readmemh("stored_store11_QuantizeLinear_10_part0.mem", part0);
  always @(posedge aclk) begin
    if (write & ~write_register)
      part0[1'h0] <= write_data;
  end // always @(posedge)
  always @(posedge aclk) begin
    word1 <= part1[1'h0];
    word0 <= part0[1'h0];
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      fetched <= 1'h0;
    else
      fetched <= 1'h1;
  end // always @(posedge)
  assign out0_tdata = {word1, word0};
  assign out0_tvalid = fetched;
endmodule

// flow.store for "QuantizeLinear_10", address 28, hold 3
// out0: 3 codes from -2251799813685248 to 2251799813685247, 1 to a beat
module stored_store12_QuantizeLinear_10(
  input         aclk,
                reset,
                write,
                write_register,
  input  [31:0] write_data,
  output [51:0] out0_tdata,
  output        out0_tvalid,
  input         out0_tready
);

  reg [19:0] word1;
  reg [31:0] word0;
  reg        fetched;
  (* no_rw_check = 1 *)
  reg [19:0] part1[0:1];
  initial
    $readmemh("stored_store12_QuantizeLinear_10_part1.mem", part1);
  always @(posedge aclk) begin
    if (write & write_register)
      part1[1'h0] <= write_data[19:0];
  end // always @(posedge)
  (* no_rw_check = 1 *)
  reg [31:0] part0[0:1];
  initial
    $readmemh("stored_store12_QuantizeLinear_10_part0.mem", part0);
  always @(posedge aclk) begin
    if (write & ~write_register)
      part0[1'h0] <= write_data;
  end // always @(posedge)
  always @(posedge aclk) begin
    word1 <= part1[1'h0];
    word0 <= part0[1'h0];
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      fetched <= 1'h0;
    else
      fetched <= 1'h1;
  end // always @(posedge)
  assign out0_tdata = {word1, word0};
  assign out0_tvalid = fetched;
endmodule

// flow.fifo for "QuantizeLinear_10", depth 2, latency 1
// in0: 3 x 2 codes from -128 to 127, 2 to a beat
// out0: 3 x 2 codes from -128 to 127, 2 to a beat
module stored_fifo13_QuantizeLinear_10(
  input         aclk,
                reset,
  input  [15:0] in0_tdata,
  input         in0_tvalid,
  output        in0_tready,
  output [15:0] out0_tdata,
  output        out0_tvalid,
  input         out0_tready
);

  reg         room;
  reg  [15:0] front;
  reg         held_from1;
  reg  [1:0]  held;
  reg  [15:0] behind;
  wire        _GEN = held != 2'h1;
  wire        out0_moves = held_from1 & out0_tready;
  wire        in0_moves = in0_tvalid & room;
  wire        held_changes = in0_moves ^ out0_moves;
  always @(posedge aclk) begin
    if (reset) begin
      room <= 1'h1;
      held_from1 <= 1'h0;
      held <= 2'h0;
    end
    else if (held_changes) begin
      room <= out0_moves | _GEN;
      held_from1 <= ~out0_moves | held_from1 & _GEN;
      held <= held + ({2{out0_moves}} | 2'h1);
    end
  end // always @(posedge)
  always @(posedge aclk) begin
    if (~held_from1 | out0_tready)
      front <= room ? in0_tdata : behind;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (room)
      behind <= in0_tdata;
  end // always @(posedge)
  assign in0_tready = room;
  assign out0_tdata = front;
  assign out0_tvalid = held_from1;
endmodule

// flow.kernel for "QuantizeLinear_10", latency 6
// in0: 3 x 2 codes from -97536 to 98304, 2 to a beat
// in1: 3 x 2 codes from -128 to 127, 2 to a beat
// in2: 3 x 2 codes from -1 to 1, 2 to a beat
// in3: 3 x 2 codes from -2199023255552 to 2199023255551, 2 to a beat
// in4: 3 x 2 codes from -9007199254740992 to 9007199254740991, 2 to a beat
// in5: 3 codes from 0 to 1, 1 to a beat
// in6: 3 codes from -549755813888 to 549755813887, 1 to a beat
// in7: 3 codes from -549755813888 to 549755813887, 1 to a beat
// in8: 3 codes from -2251799813685248 to 2251799813685247, 1 to a beat
// out0: 3 x 2 codes from -45 to 127, 2 to a beat
module stored_kernel14_QuantizeLinear_10(
  input          aclk,
                 reset,
  input  [35:0]  in0_tdata,
  input          in0_tvalid,
  output         in0_tready,
  input  [15:0]  in1_tdata,
  input          in1_tvalid,
  output         in1_tready,
  input  [3:0]   in2_tdata,
  input          in2_tvalid,
  output         in2_tready,
  input  [83:0]  in3_tdata,
  input          in3_tvalid,
  output         in3_tready,
  input  [107:0] in4_tdata,
  input          in4_tvalid,
  output         in4_tready,
  input          in5_tdata,
                 in5_tvalid,
  output         in5_tready,
  input  [39:0]  in6_tdata,
  input          in6_tvalid,
  output         in6_tready,
  input  [39:0]  in7_tdata,
  input          in7_tvalid,
  output         in7_tready,
  input  [51:0]  in8_tdata,
  input          in8_tvalid,
  output         in8_tready,
  output [15:0]  out0_tdata,
  output         out0_tvalid,
  input          out0_tready
);

  reg         valid1;
  reg         valid2;
  reg         valid3;
  reg         valid4;
  reg         valid5;
  reg         valid6;
  wire        enable5 = ~valid6 | out0_tready;
  wire        enable4 = ~valid5 | enable5;
  wire        enable3 = ~valid4 | enable4;
  wire        enable2 = ~valid3 | enable3;
  wire        enable1 = ~valid2 | enable2;
  wire        enable0 = ~valid1 | enable1;
  wire        _GEN = in0_tvalid & in1_tvalid;
  wire        _GEN_0 = _GEN & in2_tvalid;
  wire        _GEN_1 = _GEN_0 & in3_tvalid;
  wire        _GEN_2 = _GEN_1 & in4_tvalid;
  wire        _GEN_3 = _GEN_2 & in5_tvalid;
  wire        _GEN_4 = _GEN_3 & in6_tvalid;
  wire        _GEN_5 = _GEN_4 & in7_tvalid;
  reg  [7:0]  lookup_s6;
  reg  [7:0]  lookup_s6_0;
  reg  [51:0] input_s5;
  wire [52:0] _GEN_6 = {input_s5[51], input_s5};
  reg  [23:0] QuantizeLinear_7_mul_s5;
  reg  [32:0] QuantizeLinear_7_mul_s5_0;
  wire [52:0] QuantizeLinear_7_sum =
    _GEN_6 + {{5{QuantizeLinear_7_mul_s5[23]}}, QuantizeLinear_7_mul_s5, QuantizeLinear_7_mul_s5_0[23:0]};
  wire [63:0] _GEN_7 = {58'h0, QuantizeLinear_7_sum[48:43]};
  wire [63:0] _GEN_8 = 64'hFFFFFFFFFFFFFFFE >> _GEN_7;
  wire        QuantizeLinear_7_lut = _GEN_8[0];
  wire [31:0] _GEN_9 = 32'hFF00FE >> {27'h0, QuantizeLinear_7_lut, QuantizeLinear_7_sum[52:49]};
  wire        QuantizeLinear_7_lut_0 = _GEN_9[0];
  wire [63:0] _GEN_10 = 64'h7FFFFFFFFFFFFFFF >> _GEN_7;
  wire        QuantizeLinear_7_lut_1 = _GEN_10[0];
  wire [31:0] _GEN_11 = 32'hFF007F00 >> {27'h0, QuantizeLinear_7_lut_1, QuantizeLinear_7_sum[52:49]};
  wire        QuantizeLinear_7_lut_2 = _GEN_11[0];
  wire [3:0]  _GEN_12 = 4'h1 >> {2'h0, QuantizeLinear_7_lut_0, QuantizeLinear_7_lut_2};
  wire        QuantizeLinear_7_lut_3 = _GEN_12[0];
  wire [7:0]  QuantizeLinear_7_mux =
    QuantizeLinear_7_lut_3 ? QuantizeLinear_7_sum[43:36] : {QuantizeLinear_7_sum[52], {7{~(QuantizeLinear_7_sum[52])}}};
  (* rom_style = "logic" *)
  reg  [7:0]  lookup[0:255];
  initial
    $readmemh("stored_kernel14_QuantizeLinear_10_lookup.mem", lookup);
  reg  [23:0] QuantizeLinear_7_mul_s5_1;
  reg  [32:0] QuantizeLinear_7_mul_s5_2;
  wire [52:0] QuantizeLinear_7_sum_0 =
    _GEN_6 + {{5{QuantizeLinear_7_mul_s5_1[23]}}, QuantizeLinear_7_mul_s5_1, QuantizeLinear_7_mul_s5_2[23:0]};
  wire [63:0] _GEN_13 = {58'h0, QuantizeLinear_7_sum_0[48:43]};
  wire [63:0] _GEN_14 = 64'hFFFFFFFFFFFFFFFE >> _GEN_13;
  wire        QuantizeLinear_7_lut_4 = _GEN_14[0];
  wire [31:0] _GEN_15 = 32'hFF00FE >> {27'h0, QuantizeLinear_7_lut_4, QuantizeLinear_7_sum_0[52:49]};
  wire        QuantizeLinear_7_lut_5 = _GEN_15[0];
  wire [63:0] _GEN_16 = 64'h7FFFFFFFFFFFFFFF >> _GEN_13;
  wire        QuantizeLinear_7_lut_6 = _GEN_16[0];
  wire [31:0] _GEN_17 = 32'hFF007F00 >> {27'h0, QuantizeLinear_7_lut_6, QuantizeLinear_7_sum_0[52:49]};
  wire        QuantizeLinear_7_lut_7 = _GEN_17[0];
  wire [3:0]  _GEN_18 = 4'h1 >> {2'h0, QuantizeLinear_7_lut_5, QuantizeLinear_7_lut_7};
  wire        QuantizeLinear_7_lut_8 = _GEN_18[0];
  wire [7:0]  QuantizeLinear_7_mux_0 =
    QuantizeLinear_7_lut_8
      ? QuantizeLinear_7_sum_0[43:36]
      : {QuantizeLinear_7_sum_0[52], {7{~(QuantizeLinear_7_sum_0[52])}}};
  (* rom_style = "logic" *)
  reg  [7:0]  lookup_0[0:255];
  initial
    $readmemh("stored_kernel14_QuantizeLinear_10_lookup.mem", lookup_0);
  reg  [51:0] input_s4;
  reg  [39:0] input_s4_0;
  wire [15:0] _input_s4_39to24 = input_s4_0[39:24];
  reg  [7:0]  input_s4_1;
  wire [23:0] _GEN_19 = {{8{_input_s4_39to24[15]}}, _input_s4_39to24};
  wire [23:0] product = $signed(_GEN_19) * $signed({{16{input_s4_1[7]}}, input_s4_1});
  reg  [15:0] input_s4_2;
  reg  [7:0]  QuantizeLinear_4_mux_s4;
  wire [22:0] _GEN_20 = {{7{input_s4_2[15]}}, input_s4_2};
  wire [22:0] product_0 = $signed(_GEN_20) * $signed({{15{QuantizeLinear_4_mux_s4[7]}}, QuantizeLinear_4_mux_s4});
  wire [24:0] _GEN_21 = {1'h0, input_s4_0[23:0]};
  wire [32:0] _GEN_22 = {{8{_GEN_21[24]}}, _GEN_21};
  wire [32:0] product_1 = $signed(_GEN_22) * $signed({{25{input_s4_1[7]}}, input_s4_1});
  reg  [31:0] QuantizeLinear_7_mul_s4;
  reg  [7:0]  input_s4_3;
  wire [23:0] product_2 = $signed(_GEN_19) * $signed({{16{input_s4_3[7]}}, input_s4_3});
  reg  [7:0]  QuantizeLinear_4_mux_s4_0;
  wire [22:0] product_3 = $signed(_GEN_20) * $signed({{15{QuantizeLinear_4_mux_s4_0[7]}}, QuantizeLinear_4_mux_s4_0});
  wire [32:0] product_4 = $signed(_GEN_22) * $signed({{25{input_s4_3[7]}}, input_s4_3});
  reg  [31:0] QuantizeLinear_7_mul_s4_0;
  reg  [51:0] input_s3;
  reg  [39:0] input_s3_0;
  reg  [7:0]  input_s3_1;
  reg  [39:0] input_s3_2;
  reg  [20:0] QuantizeLinear_4_sum_s3;
  wire        QuantizeLinear_4_less = 14'h2000 < {~(QuantizeLinear_4_sum_s3[20]), QuantizeLinear_4_sum_s3[19:7]};
  wire        QuantizeLinear_4_less_0 = {~(QuantizeLinear_4_sum_s3[20]), QuantizeLinear_4_sum_s3[19:0]} < 21'hFFFFD;
  wire [3:0]  _GEN_23 = 4'h1 >> {2'h0, QuantizeLinear_4_less, QuantizeLinear_4_less_0};
  wire        QuantizeLinear_4_lut = _GEN_23[0];
  wire [7:0]  QuantizeLinear_4_mux =
    QuantizeLinear_4_lut
      ? QuantizeLinear_4_sum_s3[7:0]
      : {QuantizeLinear_4_sum_s3[20], 5'h1F, ~(QuantizeLinear_4_sum_s3[20]), 1'h1};
  wire [24:0] _GEN_24 = {1'h0, input_s3_2[23:0]};
  wire [31:0] _GEN_25 = {{7{_GEN_24[24]}}, _GEN_24};
  wire [31:0] QuantizeLinear_7_mul = $signed(_GEN_25) * $signed({{24{QuantizeLinear_4_mux[7]}}, QuantizeLinear_4_mux});
  reg  [7:0]  input_s3_3;
  reg  [20:0] QuantizeLinear_4_sum_s3_0;
  wire        QuantizeLinear_4_less_1 = 14'h2000 < {~(QuantizeLinear_4_sum_s3_0[20]), QuantizeLinear_4_sum_s3_0[19:7]};
  wire        QuantizeLinear_4_less_2 = {~(QuantizeLinear_4_sum_s3_0[20]), QuantizeLinear_4_sum_s3_0[19:0]} < 21'hFFFFD;
  wire [3:0]  _GEN_26 = 4'h1 >> {2'h0, QuantizeLinear_4_less_1, QuantizeLinear_4_less_2};
  wire        QuantizeLinear_4_lut_0 = _GEN_26[0];
  wire [7:0]  QuantizeLinear_4_mux_0 =
    QuantizeLinear_4_lut_0
      ? QuantizeLinear_4_sum_s3_0[7:0]
      : {QuantizeLinear_4_sum_s3_0[20], 5'h1F, ~(QuantizeLinear_4_sum_s3_0[20]), 1'h1};
  wire [31:0] QuantizeLinear_7_mul_0 =
    $signed(_GEN_25) * $signed({{24{QuantizeLinear_4_mux_0[7]}}, QuantizeLinear_4_mux_0});
  reg  [51:0] input_s2;
  reg  [39:0] input_s2_0;
  reg  [7:0]  input_s2_1;
  reg  [39:0] input_s2_2;
  reg         input_s2_3;
  reg  [53:0] input_s2_4;
  reg  [34:0] QuantizeLinear_4_mul_s2;
  reg  [41:0] QuantizeLinear_4_mul_s2_0;
  reg  [7:0]  input_s2_5;
  reg  [53:0] input_s2_6;
  reg  [34:0] QuantizeLinear_4_mul_s2_1;
  reg  [41:0] QuantizeLinear_4_mul_s2_2;
  reg  [51:0] input_s1;
  reg  [39:0] input_s1_0;
  reg  [7:0]  input_s1_1;
  reg  [39:0] input_s1_2;
  reg         input_s1_3;
  reg  [53:0] input_s1_4;
  reg  [41:0] input_s1_5;
  wire [17:0] _input_s1_41to24 = input_s1_5[41:24];
  reg  [17:0] QuantizeLinear_4_sum_s1;
  wire [34:0] product_5 =
    $signed({{17{_input_s1_41to24[17]}}, _input_s1_41to24})
    * $signed({{17{QuantizeLinear_4_sum_s1[17]}}, QuantizeLinear_4_sum_s1});
  wire [24:0] _GEN_27 = {1'h0, input_s1_5[23:0]};
  wire [41:0] product_6 =
    $signed({{17{_GEN_27[24]}}, _GEN_27}) * $signed({{24{QuantizeLinear_4_sum_s1[17]}}, QuantizeLinear_4_sum_s1});
  reg  [7:0]  input_s1_6;
  reg  [53:0] input_s1_7;
  reg  [41:0] input_s1_8;
  wire [17:0] _input_s1_41to24_0 = input_s1_8[41:24];
  reg  [17:0] QuantizeLinear_4_sum_s1_0;
  wire [34:0] product_7 =
    $signed({{17{_input_s1_41to24_0[17]}}, _input_s1_41to24_0})
    * $signed({{17{QuantizeLinear_4_sum_s1_0[17]}}, QuantizeLinear_4_sum_s1_0});
  wire [24:0] _GEN_28 = {1'h0, input_s1_8[23:0]};
  wire [41:0] product_8 =
    $signed({{17{_GEN_28[24]}}, _GEN_28}) * $signed({{24{QuantizeLinear_4_sum_s1_0[17]}}, QuantizeLinear_4_sum_s1_0});
  always @(posedge aclk) begin
    if (reset)
      valid1 <= 1'h0;
    else if (enable0)
      valid1 <= _GEN_5 & in8_tvalid;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      valid2 <= 1'h0;
    else if (enable1)
      valid2 <= valid1;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      valid3 <= 1'h0;
    else if (enable2)
      valid3 <= valid2;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      valid4 <= 1'h0;
    else if (enable3)
      valid4 <= valid3;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      valid5 <= 1'h0;
    else if (enable4)
      valid5 <= valid4;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      valid6 <= 1'h0;
    else if (enable5)
      valid6 <= valid5;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (enable5) begin
      lookup_s6 <= lookup[QuantizeLinear_7_mux];
      lookup_s6_0 <= lookup_0[QuantizeLinear_7_mux_0];
    end
  end // always @(posedge)
  wire [32:0] QuantizeLinear_7_mul_1 = product_1 + {QuantizeLinear_7_mul_s4[31], QuantizeLinear_7_mul_s4};
  wire [22:0] QuantizeLinear_7_mul_2 = product_0 + {{14{QuantizeLinear_7_mul_1[32]}}, QuantizeLinear_7_mul_1[32:24]};
  wire [32:0] QuantizeLinear_7_mul_3 = product_4 + {QuantizeLinear_7_mul_s4_0[31], QuantizeLinear_7_mul_s4_0};
  wire [22:0] QuantizeLinear_7_mul_4 = product_3 + {{14{QuantizeLinear_7_mul_3[32]}}, QuantizeLinear_7_mul_3[32:24]};
  wire [23:0] QuantizeLinear_7_mul_5 = product + {QuantizeLinear_7_mul_2[22], QuantizeLinear_7_mul_2};
  wire [23:0] QuantizeLinear_7_mul_6 = product_2 + {QuantizeLinear_7_mul_4[22], QuantizeLinear_7_mul_4};
  always @(posedge aclk) begin
    if (enable4) begin
      input_s5 <= input_s4;
      QuantizeLinear_7_mul_s5 <= QuantizeLinear_7_mul_5;
      QuantizeLinear_7_mul_s5_0 <= QuantizeLinear_7_mul_1;
      QuantizeLinear_7_mul_s5_1 <= QuantizeLinear_7_mul_6;
      QuantizeLinear_7_mul_s5_2 <= QuantizeLinear_7_mul_3;
    end
  end // always @(posedge)
  always @(posedge aclk) begin
    if (enable3) begin
      input_s4 <= input_s3;
      input_s4_0 <= input_s3_0;
      input_s4_1 <= input_s3_1;
      input_s4_2 <= input_s3_2[39:24];
      QuantizeLinear_4_mux_s4 <= QuantizeLinear_4_mux;
      QuantizeLinear_7_mul_s4 <= QuantizeLinear_7_mul;
      input_s4_3 <= input_s3_3;
      QuantizeLinear_4_mux_s4_0 <= QuantizeLinear_4_mux_0;
      QuantizeLinear_7_mul_s4_0 <= QuantizeLinear_7_mul_0;
    end
  end // always @(posedge)
  wire [20:0] _GEN_29 = {20'h0, input_s2_3};
  wire [58:0] QuantizeLinear_4_sum =
    {{5{input_s2_4[53]}}, input_s2_4} + {QuantizeLinear_4_mul_s2, QuantizeLinear_4_mul_s2_0[23:0]};
  wire [58:0] QuantizeLinear_4_sum_0 =
    {{5{input_s2_6[53]}}, input_s2_6} + {QuantizeLinear_4_mul_s2_1, QuantizeLinear_4_mul_s2_2[23:0]};
  wire [63:0] _GEN_30 = 64'h1 >> QuantizeLinear_4_sum[29:24];
  wire        QuantizeLinear_4_lut_1 = _GEN_30[0];
  wire [63:0] _GEN_31 = 64'h1 >> QuantizeLinear_4_sum[35:30];
  wire        QuantizeLinear_4_lut_2 = _GEN_31[0];
  wire [63:0] _GEN_32 = 64'h1 >> QuantizeLinear_4_sum[5:0];
  wire        QuantizeLinear_4_lut_3 = _GEN_32[0];
  wire [63:0] _GEN_33 = 64'h1 >> QuantizeLinear_4_sum[11:6];
  wire        QuantizeLinear_4_lut_4 = _GEN_33[0];
  wire [63:0] _GEN_34 = 64'h1 >> QuantizeLinear_4_sum[17:12];
  wire        QuantizeLinear_4_lut_5 = _GEN_34[0];
  wire [63:0] _GEN_35 = 64'h1 >> QuantizeLinear_4_sum[23:18];
  wire        QuantizeLinear_4_lut_6 = _GEN_35[0];
  wire [63:0] _GEN_36 =
    64'h1000000000000000
    >> {58'h0,
        QuantizeLinear_4_lut_6,
        QuantizeLinear_4_lut_5,
        QuantizeLinear_4_lut_4,
        QuantizeLinear_4_lut_3,
        QuantizeLinear_4_sum[37:36]};
  wire        QuantizeLinear_4_lut_7 = _GEN_36[0];
  wire [7:0]  _GEN_37 = 8'h80 >> {5'h0, QuantizeLinear_4_lut_7, QuantizeLinear_4_lut_2, QuantizeLinear_4_lut_1};
  wire        QuantizeLinear_4_lut_8 = _GEN_37[0];
  wire [3:0]  _GEN_38 = 4'h2 >> {2'h0, QuantizeLinear_4_lut_8, QuantizeLinear_4_sum[38]};
  wire        QuantizeLinear_4_lut_9 = _GEN_38[0];
  wire [20:0] QuantizeLinear_4_sum_1 = _GEN_29 + {QuantizeLinear_4_sum[58:39], QuantizeLinear_4_lut_9};
  wire [63:0] _GEN_39 = 64'h1 >> QuantizeLinear_4_sum_0[29:24];
  wire        QuantizeLinear_4_lut_10 = _GEN_39[0];
  wire [63:0] _GEN_40 = 64'h1 >> QuantizeLinear_4_sum_0[35:30];
  wire        QuantizeLinear_4_lut_11 = _GEN_40[0];
  wire [63:0] _GEN_41 = 64'h1 >> QuantizeLinear_4_sum_0[5:0];
  wire        QuantizeLinear_4_lut_12 = _GEN_41[0];
  wire [63:0] _GEN_42 = 64'h1 >> QuantizeLinear_4_sum_0[11:6];
  wire        QuantizeLinear_4_lut_13 = _GEN_42[0];
  wire [63:0] _GEN_43 = 64'h1 >> QuantizeLinear_4_sum_0[17:12];
  wire        QuantizeLinear_4_lut_14 = _GEN_43[0];
  wire [63:0] _GEN_44 = 64'h1 >> QuantizeLinear_4_sum_0[23:18];
  wire        QuantizeLinear_4_lut_15 = _GEN_44[0];
  wire [63:0] _GEN_45 =
    64'h1000000000000000
    >> {58'h0,
        QuantizeLinear_4_lut_15,
        QuantizeLinear_4_lut_14,
        QuantizeLinear_4_lut_13,
        QuantizeLinear_4_lut_12,
        QuantizeLinear_4_sum_0[37:36]};
  wire        QuantizeLinear_4_lut_16 = _GEN_45[0];
  wire [7:0]  _GEN_46 = 8'h80 >> {5'h0, QuantizeLinear_4_lut_16, QuantizeLinear_4_lut_11, QuantizeLinear_4_lut_10};
  wire        QuantizeLinear_4_lut_17 = _GEN_46[0];
  wire [3:0]  _GEN_47 = 4'h2 >> {2'h0, QuantizeLinear_4_lut_17, QuantizeLinear_4_sum_0[38]};
  wire        QuantizeLinear_4_lut_18 = _GEN_47[0];
  wire [20:0] QuantizeLinear_4_sum_2 = _GEN_29 + {QuantizeLinear_4_sum_0[58:39], QuantizeLinear_4_lut_18};
  always @(posedge aclk) begin
    if (enable2) begin
      input_s3 <= input_s2;
      input_s3_0 <= input_s2_0;
      input_s3_1 <= input_s2_1;
      input_s3_2 <= input_s2_2;
      QuantizeLinear_4_sum_s3 <= QuantizeLinear_4_sum_1;
      input_s3_3 <= input_s2_5;
      QuantizeLinear_4_sum_s3_0 <= QuantizeLinear_4_sum_2;
    end
  end // always @(posedge)
  wire [41:0] QuantizeLinear_4_mul = product_6 + 42'h2000000000;
  wire [41:0] QuantizeLinear_4_mul_0 = product_8 + 42'h2000000000;
  wire [34:0] QuantizeLinear_4_mul_1 = product_5 + {{17{QuantizeLinear_4_mul[41]}}, QuantizeLinear_4_mul[41:24]};
  wire [34:0] QuantizeLinear_4_mul_2 = product_7 + {{17{QuantizeLinear_4_mul_0[41]}}, QuantizeLinear_4_mul_0[41:24]};
  always @(posedge aclk) begin
    if (enable1) begin
      input_s2 <= input_s1;
      input_s2_0 <= input_s1_0;
      input_s2_1 <= input_s1_1;
      input_s2_2 <= input_s1_2;
      input_s2_3 <= input_s1_3;
      input_s2_4 <= input_s1_4;
      QuantizeLinear_4_mul_s2 <= QuantizeLinear_4_mul_1;
      QuantizeLinear_4_mul_s2_0 <= QuantizeLinear_4_mul;
      input_s2_5 <= input_s1_6;
      input_s2_6 <= input_s1_7;
      QuantizeLinear_4_mul_s2_1 <= QuantizeLinear_4_mul_2;
      QuantizeLinear_4_mul_s2_2 <= QuantizeLinear_4_mul_0;
    end
  end // always @(posedge)
  wire [7:0]  _GEN_48 = 8'h78 >> {5'h0, in2_tdata[3:2], in0_tdata[18]};
  wire        QuantizeLinear_4_lut_19 = _GEN_48[0];
  wire [15:0] _GEN_49 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[19:18]};
  wire        QuantizeLinear_4_lut_20 = _GEN_49[0];
  wire [15:0] _GEN_50 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[20:19]};
  wire        QuantizeLinear_4_lut_21 = _GEN_50[0];
  wire [15:0] _GEN_51 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[21:20]};
  wire        QuantizeLinear_4_lut_22 = _GEN_51[0];
  wire [15:0] _GEN_52 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[22:21]};
  wire        QuantizeLinear_4_lut_23 = _GEN_52[0];
  wire [15:0] _GEN_53 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[23:22]};
  wire        QuantizeLinear_4_lut_24 = _GEN_53[0];
  wire [15:0] _GEN_54 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[24:23]};
  wire        QuantizeLinear_4_lut_25 = _GEN_54[0];
  wire [15:0] _GEN_55 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[25:24]};
  wire        QuantizeLinear_4_lut_26 = _GEN_55[0];
  wire [15:0] _GEN_56 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[26:25]};
  wire        QuantizeLinear_4_lut_27 = _GEN_56[0];
  wire [15:0] _GEN_57 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[27:26]};
  wire        QuantizeLinear_4_lut_28 = _GEN_57[0];
  wire [15:0] _GEN_58 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[28:27]};
  wire        QuantizeLinear_4_lut_29 = _GEN_58[0];
  wire [15:0] _GEN_59 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[29:28]};
  wire        QuantizeLinear_4_lut_30 = _GEN_59[0];
  wire [15:0] _GEN_60 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[30:29]};
  wire        QuantizeLinear_4_lut_31 = _GEN_60[0];
  wire [15:0] _GEN_61 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[31:30]};
  wire        QuantizeLinear_4_lut_32 = _GEN_61[0];
  wire [15:0] _GEN_62 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[32:31]};
  wire        QuantizeLinear_4_lut_33 = _GEN_62[0];
  wire [15:0] _GEN_63 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[33:32]};
  wire        QuantizeLinear_4_lut_34 = _GEN_63[0];
  wire [15:0] _GEN_64 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[34:33]};
  wire        QuantizeLinear_4_lut_35 = _GEN_64[0];
  wire [15:0] _GEN_65 = 16'h35C0 >> {12'h0, in2_tdata[3:2], in0_tdata[35:34]};
  wire        QuantizeLinear_4_lut_36 = _GEN_65[0];
  wire [17:0] QuantizeLinear_4_sum_3 =
    {17'h0, in2_tdata[3]}
    + {QuantizeLinear_4_lut_36,
       QuantizeLinear_4_lut_35,
       QuantizeLinear_4_lut_34,
       QuantizeLinear_4_lut_33,
       QuantizeLinear_4_lut_32,
       QuantizeLinear_4_lut_31,
       QuantizeLinear_4_lut_30,
       QuantizeLinear_4_lut_29,
       QuantizeLinear_4_lut_28,
       QuantizeLinear_4_lut_27,
       QuantizeLinear_4_lut_26,
       QuantizeLinear_4_lut_25,
       QuantizeLinear_4_lut_24,
       QuantizeLinear_4_lut_23,
       QuantizeLinear_4_lut_22,
       QuantizeLinear_4_lut_21,
       QuantizeLinear_4_lut_20,
       QuantizeLinear_4_lut_19};
  wire [7:0]  _GEN_66 = 8'h78 >> {5'h0, in2_tdata[1:0], in0_tdata[0]};
  wire        QuantizeLinear_4_lut_37 = _GEN_66[0];
  wire [15:0] _GEN_67 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[1:0]};
  wire        QuantizeLinear_4_lut_38 = _GEN_67[0];
  wire [15:0] _GEN_68 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[2:1]};
  wire        QuantizeLinear_4_lut_39 = _GEN_68[0];
  wire [15:0] _GEN_69 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[3:2]};
  wire        QuantizeLinear_4_lut_40 = _GEN_69[0];
  wire [15:0] _GEN_70 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[4:3]};
  wire        QuantizeLinear_4_lut_41 = _GEN_70[0];
  wire [15:0] _GEN_71 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[5:4]};
  wire        QuantizeLinear_4_lut_42 = _GEN_71[0];
  wire [15:0] _GEN_72 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[6:5]};
  wire        QuantizeLinear_4_lut_43 = _GEN_72[0];
  wire [15:0] _GEN_73 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[7:6]};
  wire        QuantizeLinear_4_lut_44 = _GEN_73[0];
  wire [15:0] _GEN_74 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[8:7]};
  wire        QuantizeLinear_4_lut_45 = _GEN_74[0];
  wire [15:0] _GEN_75 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[9:8]};
  wire        QuantizeLinear_4_lut_46 = _GEN_75[0];
  wire [15:0] _GEN_76 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[10:9]};
  wire        QuantizeLinear_4_lut_47 = _GEN_76[0];
  wire [15:0] _GEN_77 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[11:10]};
  wire        QuantizeLinear_4_lut_48 = _GEN_77[0];
  wire [15:0] _GEN_78 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[12:11]};
  wire        QuantizeLinear_4_lut_49 = _GEN_78[0];
  wire [15:0] _GEN_79 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[13:12]};
  wire        QuantizeLinear_4_lut_50 = _GEN_79[0];
  wire [15:0] _GEN_80 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[14:13]};
  wire        QuantizeLinear_4_lut_51 = _GEN_80[0];
  wire [15:0] _GEN_81 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[15:14]};
  wire        QuantizeLinear_4_lut_52 = _GEN_81[0];
  wire [15:0] _GEN_82 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[16:15]};
  wire        QuantizeLinear_4_lut_53 = _GEN_82[0];
  wire [15:0] _GEN_83 = 16'h35C0 >> {12'h0, in2_tdata[1:0], in0_tdata[17:16]};
  wire        QuantizeLinear_4_lut_54 = _GEN_83[0];
  wire [17:0] QuantizeLinear_4_sum_4 =
    {17'h0, in2_tdata[1]}
    + {QuantizeLinear_4_lut_54,
       QuantizeLinear_4_lut_53,
       QuantizeLinear_4_lut_52,
       QuantizeLinear_4_lut_51,
       QuantizeLinear_4_lut_50,
       QuantizeLinear_4_lut_49,
       QuantizeLinear_4_lut_48,
       QuantizeLinear_4_lut_47,
       QuantizeLinear_4_lut_46,
       QuantizeLinear_4_lut_45,
       QuantizeLinear_4_lut_44,
       QuantizeLinear_4_lut_43,
       QuantizeLinear_4_lut_42,
       QuantizeLinear_4_lut_41,
       QuantizeLinear_4_lut_40,
       QuantizeLinear_4_lut_39,
       QuantizeLinear_4_lut_38,
       QuantizeLinear_4_lut_37};
  always @(posedge aclk) begin
    if (enable0) begin
      input_s1 <= in8_tdata;
      input_s1_0 <= in7_tdata;
      input_s1_1 <= in1_tdata[15:8];
      input_s1_2 <= in6_tdata;
      input_s1_3 <= in5_tdata;
      input_s1_4 <= in4_tdata[107:54];
      input_s1_5 <= in3_tdata[83:42];
      QuantizeLinear_4_sum_s1 <= QuantizeLinear_4_sum_3;
      input_s1_6 <= in1_tdata[7:0];
      input_s1_7 <= in4_tdata[53:0];
      input_s1_8 <= in3_tdata[41:0];
      QuantizeLinear_4_sum_s1_0 <= QuantizeLinear_4_sum_4;
    end
  end // always @(posedge)
  assign in0_tready =
    enable0 & in1_tvalid & in2_tvalid & in3_tvalid & in4_tvalid & in5_tvalid & in6_tvalid & in7_tvalid & in8_tvalid;
  assign in1_tready =
    enable0 & in0_tvalid & in2_tvalid & in3_tvalid & in4_tvalid & in5_tvalid & in6_tvalid & in7_tvalid & in8_tvalid;
  assign in2_tready = enable0 & _GEN & in3_tvalid & in4_tvalid & in5_tvalid & in6_tvalid & in7_tvalid & in8_tvalid;
  assign in3_tready = enable0 & _GEN_0 & in4_tvalid & in5_tvalid & in6_tvalid & in7_tvalid & in8_tvalid;
  assign in4_tready = enable0 & _GEN_1 & in5_tvalid & in6_tvalid & in7_tvalid & in8_tvalid;
  assign in5_tready = enable0 & _GEN_2 & in6_tvalid & in7_tvalid & in8_tvalid;
  assign in6_tready = enable0 & _GEN_3 & in7_tvalid & in8_tvalid;
  assign in7_tready = enable0 & _GEN_4 & in8_tvalid;
  assign in8_tready = enable0 & _GEN_5;
  assign out0_tdata = {lookup_s6, lookup_s6_0};
  assign out0_tvalid = valid6;
endmodule

// The top module, written by siloom. manifest.json says what the codes mean.
// s_axis_0: 3 x 2 codes from -128 to 127, 1 to a beat
// m_axis_0: 3 x 2 codes from -45 to 127, 2 to a beat
module stored(
  input         aclk,
                aresetn,
  input  [7:0]  s_axis_0_tdata,
  input         s_axis_0_tvalid,
  output        s_axis_0_tready,
  input         s_axis_0_tlast,
  input  [6:0]  s_axi_awaddr,
  input         s_axi_awvalid,
  input  [31:0] s_axi_wdata,
  input  [3:0]  s_axi_wstrb,
  input         s_axi_wvalid,
                s_axi_bready,
  input  [6:0]  s_axi_araddr,
  input         s_axi_arvalid,
                s_axi_rready,
  output        s_axi_awready,
                s_axi_wready,
  output [1:0]  s_axi_bresp,
  output        s_axi_bvalid,
                s_axi_arready,
  output [31:0] s_axi_rdata,
  output [1:0]  s_axi_rresp,
  output        s_axi_rvalid,
  output [15:0] m_axis_0_tdata,
  output        m_axis_0_tvalid,
  input         m_axis_0_tready,
  output        m_axis_0_tlast
);

  wire         _kernel14_QuantizeLinear_10_in0_tready;
  wire         _kernel14_QuantizeLinear_10_in1_tready;
  wire         _kernel14_QuantizeLinear_10_in2_tready;
  wire         _kernel14_QuantizeLinear_10_in3_tready;
  wire         _kernel14_QuantizeLinear_10_in4_tready;
  wire         _kernel14_QuantizeLinear_10_in5_tready;
  wire         _kernel14_QuantizeLinear_10_in6_tready;
  wire         _kernel14_QuantizeLinear_10_in7_tready;
  wire         _kernel14_QuantizeLinear_10_in8_tready;
  wire         _kernel14_QuantizeLinear_10_out0_tvalid;
  wire         _fifo13_QuantizeLinear_10_in0_tready;
  wire [15:0]  _fifo13_QuantizeLinear_10_out0_tdata;
  wire         _fifo13_QuantizeLinear_10_out0_tvalid;
  wire [51:0]  _store12_QuantizeLinear_10_out0_tdata;
  wire         _store12_QuantizeLinear_10_out0_tvalid;
  wire [39:0]  _store11_QuantizeLinear_10_out0_tdata;
  wire         _store11_QuantizeLinear_10_out0_tvalid;
  wire [39:0]  _store10_QuantizeLinear_10_out0_tdata;
  wire         _store10_QuantizeLinear_10_out0_tvalid;
  wire         _store9_QuantizeLinear_10_out0_tdata;
  wire         _store9_QuantizeLinear_10_out0_tvalid;
  wire [107:0] _store8_QuantizeLinear_10_out0_tdata;
  wire         _store8_QuantizeLinear_10_out0_tvalid;
  wire [83:0]  _store7_QuantizeLinear_10_out0_tdata;
  wire         _store7_QuantizeLinear_10_out0_tvalid;
  wire [3:0]   _store6_QuantizeLinear_10_out0_tdata;
  wire         _store6_QuantizeLinear_10_out0_tvalid;
  wire         _repack5_QuantizeLinear_10_in0_tready;
  wire [15:0]  _repack5_QuantizeLinear_10_out0_tdata;
  wire         _repack5_QuantizeLinear_10_out0_tvalid;
  wire         _repack4_QuantizeLinear_10_in0_tready;
  wire [35:0]  _repack4_QuantizeLinear_10_out0_tdata;
  wire         _repack4_QuantizeLinear_10_out0_tvalid;
  wire         _kernel3_Conv_2_in0_tready;
  wire         _kernel3_Conv_2_in1_tready;
  wire [17:0]  _kernel3_Conv_2_out0_tdata;
  wire         _kernel3_Conv_2_out0_tvalid;
  wire [7:0]   _store2_Conv_2_out0_tdata;
  wire         _store2_Conv_2_out0_tvalid;
  wire         _reorder1_Conv_2_in0_tready;
  wire [7:0]   _reorder1_Conv_2_out0_tdata;
  wire         _reorder1_Conv_2_out0_tvalid;
  wire         _fork0_in0_tready;
  wire [7:0]   _fork0_out0_tdata;
  wire         _fork0_out0_tvalid;
  wire [7:0]   _fork0_out1_tdata;
  wire         _fork0_out1_tvalid;
  reg          reset;
  reg          write_taken;
  wire         _GEN = write_taken & ~reset;
  reg  [1:0]   response;
  reg          responding;
  reg          replying;
  wire         _GEN_0 = ~replying & ~reset;
  reg  [1:0]   m_axis_0_beat;
  wire         m_axis_0_beat_last = m_axis_0_beat == 2'h2;
  reg          write;
  wire         _GEN_1 = write & aresetn & ~reset;
  reg  [4:0]   write_register;
  reg  [31:0]  write_data;
  wire         _GEN_2 = &s_axi_wstrb;
  always @(posedge aclk) begin
    reset <= ~aresetn;
    write_register <= s_axi_awaddr[6:2];
    write_data <= s_axi_wdata;
  end // always @(posedge)
  wire         write_starts = s_axi_awvalid & s_axi_wvalid & ~write_taken & ~responding;
  always @(posedge aclk) begin
    if (reset) begin
      write_taken <= 1'h0;
      responding <= 1'h0;
      replying <= 1'h0;
      write <= 1'h0;
    end
    else begin
      write_taken <= write_starts;
      responding <= write_taken | responding & ~s_axi_bready;
      replying <= s_axi_arvalid & _GEN_0 | replying & ~s_axi_rready;
      write <= write_starts & _GEN_2;
    end
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      response <= 2'h0;
    else if (write_taken)
      response <= _GEN_2 ? 2'h0 : 2'h2;
  end // always @(posedge)
  always @(posedge aclk) begin
    if (reset)
      m_axis_0_beat <= 2'h0;
    else if (_kernel14_QuantizeLinear_10_out0_tvalid & m_axis_0_tready)
      m_axis_0_beat <= m_axis_0_beat_last ? 2'h0 : m_axis_0_beat + 2'h1;
  end // always @(posedge)
  stored_fork0 fork0 (
    .aclk        (aclk),
    .reset       (reset),
    .in0_tdata   (s_axis_0_tdata),
    .in0_tvalid  (s_axis_0_tvalid),
    .in0_tready  (_fork0_in0_tready),
    .out0_tdata  (_fork0_out0_tdata),
    .out0_tvalid (_fork0_out0_tvalid),
    .out0_tready (_reorder1_Conv_2_in0_tready),
    .out1_tdata  (_fork0_out1_tdata),
    .out1_tvalid (_fork0_out1_tvalid),
    .out1_tready (_repack5_QuantizeLinear_10_in0_tready)
  );
  stored_reorder1_Conv_2 reorder1_Conv_2 (
    .aclk        (aclk),
    .reset       (reset),
    .in0_tdata   (_fork0_out0_tdata),
    .in0_tvalid  (_fork0_out0_tvalid),
    .in0_tready  (_reorder1_Conv_2_in0_tready),
    .out0_tdata  (_reorder1_Conv_2_out0_tdata),
    .out0_tvalid (_reorder1_Conv_2_out0_tvalid),
    .out0_tready (_kernel3_Conv_2_in0_tready)
  );
  stored_store2_Conv_2 store2_Conv_2 (
    .aclk           (aclk),
    .reset          (reset),
    .write          (_GEN_1 & ~(write_register[4])),
    .write_register (write_register[3:0]),
    .write_data     (write_data),
    .out0_tdata     (_store2_Conv_2_out0_tdata),
    .out0_tvalid    (_store2_Conv_2_out0_tvalid),
    .out0_tready    (_kernel3_Conv_2_in1_tready)
  );
  stored_kernel3_Conv_2 kernel3_Conv_2 (
    .aclk        (aclk),
    .reset       (reset),
    .in0_tdata   (_reorder1_Conv_2_out0_tdata),
    .in0_tvalid  (_reorder1_Conv_2_out0_tvalid),
    .in0_tready  (_kernel3_Conv_2_in0_tready),
    .in1_tdata   (_store2_Conv_2_out0_tdata),
    .in1_tvalid  (_store2_Conv_2_out0_tvalid),
    .in1_tready  (_kernel3_Conv_2_in1_tready),
    .out0_tdata  (_kernel3_Conv_2_out0_tdata),
    .out0_tvalid (_kernel3_Conv_2_out0_tvalid),
    .out0_tready (_repack4_QuantizeLinear_10_in0_tready)
  );
  stored_repack4_QuantizeLinear_10 repack4_QuantizeLinear_10 (
    .aclk        (aclk),
    .reset       (reset),
    .in0_tdata   (_kernel3_Conv_2_out0_tdata),
    .in0_tvalid  (_kernel3_Conv_2_out0_tvalid),
    .in0_tready  (_repack4_QuantizeLinear_10_in0_tready),
    .out0_tdata  (_repack4_QuantizeLinear_10_out0_tdata),
    .out0_tvalid (_repack4_QuantizeLinear_10_out0_tvalid),
    .out0_tready (_kernel14_QuantizeLinear_10_in0_tready)
  );
  stored_repack5_QuantizeLinear_10 repack5_QuantizeLinear_10 (
    .aclk        (aclk),
    .reset       (reset),
    .in0_tdata   (_fork0_out1_tdata),
    .in0_tvalid  (_fork0_out1_tvalid),
    .in0_tready  (_repack5_QuantizeLinear_10_in0_tready),
    .out0_tdata  (_repack5_QuantizeLinear_10_out0_tdata),
    .out0_tvalid (_repack5_QuantizeLinear_10_out0_tvalid),
    .out0_tready (_fifo13_QuantizeLinear_10_in0_tready)
  );
  stored_store6_QuantizeLinear_10 store6_QuantizeLinear_10 (
    .aclk           (aclk),
    .reset          (reset),
    .write          (_GEN_1 & write_register == 5'h1E),
    .write_register (write_register[0]),
    .write_data     (write_data),
    .out0_tdata     (_store6_QuantizeLinear_10_out0_tdata),
    .out0_tvalid    (_store6_QuantizeLinear_10_out0_tvalid),
    .out0_tready    (_kernel14_QuantizeLinear_10_in2_tready)
  );
  stored_store7_QuantizeLinear_10 store7_QuantizeLinear_10 (
    .aclk           (aclk),
    .reset          (reset),
    .write          (_GEN_1 & write_register[4:2] == 3'h4),
    .write_register (write_register[1:0]),
    .write_data     (write_data),
    .out0_tdata     (_store7_QuantizeLinear_10_out0_tdata),
    .out0_tvalid    (_store7_QuantizeLinear_10_out0_tvalid),
    .out0_tready    (_kernel14_QuantizeLinear_10_in3_tready)
  );
  stored_store8_QuantizeLinear_10 store8_QuantizeLinear_10 (
    .aclk           (aclk),
    .reset          (reset),
    .write          (_GEN_1 & write_register[4:2] == 3'h5),
    .write_register (write_register[1:0]),
    .write_data     (write_data),
    .out0_tdata     (_store8_QuantizeLinear_10_out0_tdata),
    .out0_tvalid    (_store8_QuantizeLinear_10_out0_tvalid),
    .out0_tready    (_kernel14_QuantizeLinear_10_in4_tready)
  );
  stored_store9_QuantizeLinear_10 store9_QuantizeLinear_10 (
    .aclk           (aclk),
    .reset          (reset),
    .write          (_GEN_1 & (&write_register)),
    .write_register (write_register[0]),
    .write_data     (write_data),
    .out0_tdata     (_store9_QuantizeLinear_10_out0_tdata),
    .out0_tvalid    (_store9_QuantizeLinear_10_out0_tvalid),
    .out0_tready    (_kernel14_QuantizeLinear_10_in5_tready)
  );
  stored_store10_QuantizeLinear_10 store10_QuantizeLinear_10 (
    .aclk           (aclk),
    .reset          (reset),
    .write          (_GEN_1 & write_register[4:1] == 4'hC),
    .write_register (write_register[0]),
    .write_data     (write_data),
    .out0_tdata     (_store10_QuantizeLinear_10_out0_tdata),
    .out0_tvalid    (_store10_QuantizeLinear_10_out0_tvalid),
    .out0_tready    (_kernel14_QuantizeLinear_10_in6_tready)
  );
  stored_store11_QuantizeLinear_10 store11_QuantizeLinear_10 (
    .aclk           (aclk),
    .reset          (reset),
    .write          (_GEN_1 & write_register[4:1] == 4'hD),
    .write_register (write_register[0]),
    .write_data     (write_data),
    .out0_tdata     (_store11_QuantizeLinear_10_out0_tdata),
    .out0_tvalid    (_store11_QuantizeLinear_10_out0_tvalid),
    .out0_tready    (_kernel14_QuantizeLinear_10_in7_tready)
  );
  stored_store12_QuantizeLinear_10 store12_QuantizeLinear_10 (
    .aclk           (aclk),
    .reset          (reset),
    .write          (_GEN_1 & write_register[4:1] == 4'hE),
    .write_register (write_register[0]),
    .write_data     (write_data),
    .out0_tdata     (_store12_QuantizeLinear_10_out0_tdata),
    .out0_tvalid    (_store12_QuantizeLinear_10_out0_tvalid),
    .out0_tready    (_kernel14_QuantizeLinear_10_in8_tready)
  );
  stored_fifo13_QuantizeLinear_10 fifo13_QuantizeLinear_10 (
    .aclk        (aclk),
    .reset       (reset),
    .in0_tdata   (_repack5_QuantizeLinear_10_out0_tdata),
    .in0_tvalid  (_repack5_QuantizeLinear_10_out0_tvalid),
    .in0_tready  (_fifo13_QuantizeLinear_10_in0_tready),
    .out0_tdata  (_fifo13_QuantizeLinear_10_out0_tdata),
    .out0_tvalid (_fifo13_QuantizeLinear_10_out0_tvalid),
    .out0_tready (_kernel14_QuantizeLinear_10_in1_tready)
  );
  stored_kernel14_QuantizeLinear_10 kernel14_QuantizeLinear_10 (
    .aclk        (aclk),
    .reset       (reset),
    .in0_tdata   (_repack4_QuantizeLinear_10_out0_tdata),
    .in0_tvalid  (_repack4_QuantizeLinear_10_out0_tvalid),
    .in0_tready  (_kernel14_QuantizeLinear_10_in0_tready),
    .in1_tdata   (_fifo13_QuantizeLinear_10_out0_tdata),
    .in1_tvalid  (_fifo13_QuantizeLinear_10_out0_tvalid),
    .in1_tready  (_kernel14_QuantizeLinear_10_in1_tready),
    .in2_tdata   (_store6_QuantizeLinear_10_out0_tdata),
    .in2_tvalid  (_store6_QuantizeLinear_10_out0_tvalid),
    .in2_tready  (_kernel14_QuantizeLinear_10_in2_tready),
    .in3_tdata   (_store7_QuantizeLinear_10_out0_tdata),
    .in3_tvalid  (_store7_QuantizeLinear_10_out0_tvalid),
    .in3_tready  (_kernel14_QuantizeLinear_10_in3_tready),
    .in4_tdata   (_store8_QuantizeLinear_10_out0_tdata),
    .in4_tvalid  (_store8_QuantizeLinear_10_out0_tvalid),
    .in4_tready  (_kernel14_QuantizeLinear_10_in4_tready),
    .in5_tdata   (_store9_QuantizeLinear_10_out0_tdata),
    .in5_tvalid  (_store9_QuantizeLinear_10_out0_tvalid),
    .in5_tready  (_kernel14_QuantizeLinear_10_in5_tready),
    .in6_tdata   (_store10_QuantizeLinear_10_out0_tdata),
    .in6_tvalid  (_store10_QuantizeLinear_10_out0_tvalid),
    .in6_tready  (_kernel14_QuantizeLinear_10_in6_tready),
    .in7_tdata   (_store11_QuantizeLinear_10_out0_tdata),
    .in7_tvalid  (_store11_QuantizeLinear_10_out0_tvalid),
    .in7_tready  (_kernel14_QuantizeLinear_10_in7_tready),
    .in8_tdata   (_store12_QuantizeLinear_10_out0_tdata),
    .in8_tvalid  (_store12_QuantizeLinear_10_out0_tvalid),
    .in8_tready  (_kernel14_QuantizeLinear_10_in8_tready),
    .out0_tdata  (m_axis_0_tdata),
    .out0_tvalid (_kernel14_QuantizeLinear_10_out0_tvalid),
    .out0_tready (m_axis_0_tready)
  );
  assign s_axis_0_tready = _fork0_in0_tready & ~reset;
  assign s_axi_awready = _GEN;
  assign s_axi_wready = _GEN;
  assign s_axi_bresp = response;
  assign s_axi_bvalid = responding & ~reset;
  assign s_axi_arready = _GEN_0;
  assign s_axi_rdata = 32'h8C799B9C;
  assign s_axi_rresp = 2'h0;
  assign s_axi_rvalid = replying & ~reset;
  assign m_axis_0_tvalid = _kernel14_QuantizeLinear_10_out0_tvalid & ~reset;
  assign m_axis_0_tlast = m_axis_0_beat_last;
endmodule

