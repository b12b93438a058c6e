// flow.kernel for "dense", latency 1
// in0: 2 codes from -128 to 127, 2 to a beat
// out0: 2 codes from 0 to 127, 2 to a beat
module stored_kernel0_dense(
  input         aclk,
                reset,
  input  [15:0] in0_tdata,
  input         in0_tvalid,
  output        in0_tready,
  output [13:0] out0_tdata,
  output        out0_tvalid,
  input         out0_tready
);

  reg         valid1;
  wire        enable0 = ~valid1 | out0_tready;
  reg  [6:0]  QuantizeLinear_4_mux_s1;
  reg  [6:0]  QuantizeLinear_4_mux_s1_0;
  always @(posedge aclk) begin
    if (reset)
      valid1 <= 1'h0;
    else if (enable0)
      valid1 <= in0_tvalid;
  end // always @(posedge)
  wire [7:0]  sum = {1'h1, in0_tdata[6:0]} - {1'h0, ~(in0_tdata[15]), in0_tdata[14:9]};
  wire [5:0]  sum_0 = {1'h0, in0_tdata[7], ~(in0_tdata[6:3])} - 6'h2F;
  wire [10:0] sum_1 =
    {1'h1, in0_tdata[7], sum_0, ~(in0_tdata[2]), in0_tdata[8], ~(in0_tdata[0])} - {1'h1, sum, in0_tdata[1], 1'h1};
  wire [10:0] sum_2 =
    {1'h0, in0_tdata[14:8], in0_tdata[2:0]} - {2'h2, {2{in0_tdata[7]}}, ~(in0_tdata[6:3]), 2'h2, in0_tdata[8]};
  wire [11:0] sum_3 =
    {1'h1, sum_2[10:9], sum[7:1], sum_2[1], sum[0]} - {1'h1, in0_tdata[15], 1'h1, ~(sum_2[8:2]), 2'h3};
  wire [7:0]  _GEN = 8'h1 >> sum_1[2:0];
  wire        QuantizeLinear_4_lut = _GEN[0];
  wire [3:0]  _GEN_0 = 4'h2 >> {2'h0, QuantizeLinear_4_lut, sum_1[3]};
  wire        QuantizeLinear_4_lut_0 = _GEN_0[0];
  wire [6:0]  QuantizeLinear_4_mux = sum_1[10] ? 7'h0 : {sum_1[9:4], QuantizeLinear_4_lut_0};
  wire [7:0]  _GEN_1 = 8'h1 >> {5'h0, sum_3[2:1], sum_2[0]};
  wire        QuantizeLinear_4_lut_1 = _GEN_1[0];
  wire [3:0]  _GEN_2 = 4'h2 >> {2'h0, QuantizeLinear_4_lut_1, sum_3[3]};
  wire        QuantizeLinear_4_lut_2 = _GEN_2[0];
  wire [3:0]  _GEN_3 = 4'h2 >> sum_3[11:10];
  wire        QuantizeLinear_4_lut_3 = _GEN_3[0];
  wire [3:0]  _GEN_4 = 4'h1 >> {2'h0, QuantizeLinear_4_lut_3, sum_3[11]};
  wire        QuantizeLinear_4_lut_4 = _GEN_4[0];
  wire [6:0]  QuantizeLinear_4_mux_0 =
    QuantizeLinear_4_lut_4 ? {sum_3[9:4], QuantizeLinear_4_lut_2} : {7{~(sum_3[11])}};
  always @(posedge aclk) begin
    if (enable0) begin
      QuantizeLinear_4_mux_s1 <= QuantizeLinear_4_mux;
      QuantizeLinear_4_mux_s1_0 <= QuantizeLinear_4_mux_0;
    end
  end // always @(posedge)
  assign in0_tready = enable0;
  assign out0_tdata = {QuantizeLinear_4_mux_s1, QuantizeLinear_4_mux_s1_0};
  assign out0_tvalid = valid1;
endmodule

// The top module, written by siloom. manifest.json says what the codes mean.
// s_axis_0: 2 codes from -128 to 127, 2 to a beat
// m_axis_0: 2 codes from 0 to 127, 2 to a beat
module stored(
  input         aclk,
                aresetn,
  input  [15:0] s_axis_0_tdata,
  input         s_axis_0_tvalid,
  output        s_axis_0_tready,
  input         s_axis_0_tlast,
  output [15:0] m_axis_0_tdata,
  output        m_axis_0_tvalid,
  input         m_axis_0_tready,
  output        m_axis_0_tlast
);

  wire        _kernel0_dense_in0_tready;
  wire [13:0] _kernel0_dense_out0_tdata;
  wire        _kernel0_dense_out0_tvalid;
  reg         reset;
  always @(posedge aclk)
    reset <= ~aresetn;
  stored_kernel0_dense kernel0_dense (
    .aclk        (aclk),
    .reset       (reset),
    .in0_tdata   (s_axis_0_tdata),
    .in0_tvalid  (s_axis_0_tvalid),
    .in0_tready  (_kernel0_dense_in0_tready),
    .out0_tdata  (_kernel0_dense_out0_tdata),
    .out0_tvalid (_kernel0_dense_out0_tvalid),
    .out0_tready (m_axis_0_tready)
  );
  assign s_axis_0_tready = _kernel0_dense_in0_tready & ~reset;
  assign m_axis_0_tdata = {2'h0, _kernel0_dense_out0_tdata};
  assign m_axis_0_tvalid = _kernel0_dense_out0_tvalid & ~reset;
  assign m_axis_0_tlast = 1'h1;
endmodule

